"""The Word format. templates/docx lays the blocks out, and python-docx packages the parts."""
