notebook: ../measure_fit.py
