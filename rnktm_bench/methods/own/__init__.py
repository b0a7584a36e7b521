"""Running a researcher's own class, and telling its versions apart."""
