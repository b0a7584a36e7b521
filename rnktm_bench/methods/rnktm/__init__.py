"""R-NKTM (Rahmani, Mian and Shah) and its forerunner NKTM (Rahmani and Mian)."""
