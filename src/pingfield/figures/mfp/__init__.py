"""The figures of Michalopoulou, Pole & Abdi (2019), and of our studies beyond it."""
