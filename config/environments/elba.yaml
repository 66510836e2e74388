description: >-
  North of Elba, October 1993, as surveyed near the array by the SACLANT Centre. The values are
  those of the example in P. Gerstoft's SAGA.
water_depth_m: 129.9
water:
  depth_m: [0, 56.8, 65.1, 68.9, 71.3, 75.6, 76.8, 79.9, 100.4, 129.9]
  sound_speed_m_s: [1525.5, 1526.4, 1523.1, 1520.6, 1517.2, 1512.1, 1510.9, 1510.1, 1508.4, 1508.3]
sediments:
  - thickness_m: 10
    sound_speed_m_s: [1520, 1580, 1600]
    density_g_cm3: 1.75
    attenuation_db_per_wavelength: 0.13
bottom:
  sound_speed_m_s: 1600
  density_g_cm3: 1.8
  attenuation_db_per_wavelength: 0.15
