"""One tolerant reader for every table: text -> layout -> query -> cells."""
