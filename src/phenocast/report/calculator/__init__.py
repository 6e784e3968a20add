"""An additive model as one offline page. Python writes the tables, and the page only looks them up."""
