description: Uniform water over a uniform sandy bottom. The simplest file to copy and change.
water_depth_m: 100
water:
  sound_speed_m_s: 1500
bottom:
  sound_speed_m_s: 1800
  density_g_cm3: 1.8
  attenuation_db_per_wavelength: 0.5
