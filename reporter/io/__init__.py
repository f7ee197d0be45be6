"""Read files, frames and arrays as columns, independently of what the columns mean."""
