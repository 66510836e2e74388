description: >-
  The ASA benchmark's lossy, penetrable wedge (Jensen and Ferla 1990), which rises at 2.86 degrees
  to the shore.
water_depth_m:
  range_m: [0, 4000]
  depth_m: [200, 0]
water:
  sound_speed_m_s: 1500
bottom:
  sound_speed_m_s: 1700
  density_g_cm3: 1.5
  attenuation_db_per_wavelength: 0.5
