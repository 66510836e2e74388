experiment: page_comparison
base:
  detectors: [matched_filter, page, m_of_n.py:m_of_n]
axes:
  fluctuation: [steady, per_cell]
