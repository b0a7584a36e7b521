"""Cross-view enrichment by kernel PCA and CCA (Wang and Sahbi)."""
