description: >-
  A stand-in for the site of Abraham and Willett (2002). The paper gives the water depth, the
  sediment's thickness and the shear values; the rest is assumed.
water_depth_m: 130
water:
  depth_m: [0, 20, 40, 130]
  sound_speed_m_s: [1530, 1528, 1512, 1510]
sediments:
  - thickness_m: 40
    sound_speed_m_s: [1550, 1650]
    density_g_cm3: 1.7
    attenuation_db_per_wavelength: 0.15
bottom:
  sound_speed_m_s: 1800
  density_g_cm3: 2.0
  attenuation_db_per_wavelength: 0.15
  shear_speed_m_s: 450
  shear_attenuation_db_per_wavelength: 1.5
min_phase_speed_m_s: 1400 # Leaves out the interface wave under the sediment.
