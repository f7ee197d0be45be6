"""The PDF format: pagination, conversion from HTML with WeasyPrint, and the page digest."""
