notebook: ../measure_embedding.py
backbone: {model: convnext_tiny.fb_in22k, size: 128}
