# A table of two levels, with overflow and free pages, by the sqlite3 shell.
# Run it in an empty folder, and bring back the images.
set -e
sqlite3 rows.db "pragma page_size = 512;
    create table t(id integer primary key, body text);
    with recursive n(i) as (select 1 union all select i + 1 from n where i < 40)
        insert into t select i, printf('%.*c', iif(i % 13, 30, 1200), 'x') from n;
    delete from t where id = 26"
gzip -9n rows.db
