"""The Notes section, which `build_outline` fills with the notes that match no other section."""

from reporter.document.sections import Section

SECTION = Section("notes", "Notes", 200, lambda context: [])
