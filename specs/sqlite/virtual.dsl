// Virtual tables. Each keeps its state in shadow tables, whose names are its own with a suffix.

// A row of the schema, its module, and the name of the table that holds its text.
const NO_CONTENT = 0;
const OWN_CONTENT = 1;
relation virtual_tables(virtual: int, module: int, content: int);
rule for (row, t) in titles, is_virtual(row),
    let option = min((.row, .token) in tokens, is(token, "content"), is(token + 1, "=") => token + 2)
    => (row, spelling(t + 2) ?? 0,
        if not defined(option) { OWN_CONTENT } else if option in names { spelling(option) } else { NO_CONTENT })
        in virtual_tables;
