// Virtual tables. Each keeps its state in shadow tables, whose names are its own with a suffix.

// A row of the schema, its module, and the name of the table that holds its text.
const OWN_CONTENT = 1;
relation virtual_tables(virtual: int, module: int, content: int);
rule for (row, facts, module, content) in statements, facts & Fact.Virtual != 0
    => (row, module, if facts & Fact.Content != 0 { content } else { OWN_CONTENT }) in virtual_tables;
