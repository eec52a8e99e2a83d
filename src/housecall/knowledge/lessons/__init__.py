"""Remember cases by what set them apart, distil them into lessons, and know them again."""
