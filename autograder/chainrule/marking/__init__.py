"""Marking by people: the page, the spreadsheet, and the rubrics and marks that both keep in the gradebook."""
