description: >-
  A stand-in for the Hudson Canyon site of Michalopoulou, Pole and Abdi (2019). The paper gives the
  water depth; the profile and the seabed are assumed.
water_depth_m: 73
water:
  depth_m: [0, 15, 20, 25, 35, 73]
  sound_speed_m_s: [1522, 1521, 1505, 1492, 1487, 1488]
sediments:
  - thickness_m: 20
    sound_speed_m_s: [1560, 1700]
    density_g_cm3: 1.8
    attenuation_db_per_wavelength: 0.3
bottom:
  sound_speed_m_s: 1750
  density_g_cm3: 2.0
  attenuation_db_per_wavelength: 0.3
