# Databases of small pages, with trees of two levels, overflow, free pages and free blocks.
rows="with recursive n(i) as (select 1 union all select i + 1 from n where i < 40)
    insert into t select i, printf('name %020d', i * 7 % 41), printf('%.*c', iif(i % 13, 9, 1200), 'x') from n;
    delete from t where id % 9 = 0 or id = 26"
table='create table t(id integer primary key, name text, body)'
database() { sqlite3 "out/$1" "pragma page_size = 512; $2; $rows" >/dev/null; }

database plain "$table"
database indexed "$table; create unique index by_name on t(name); create view v as select name from t"
database vacuumed "pragma auto_vacuum = incremental; $table; create index by_body on t(body)"
database keyed "pragma encoding = 'UTF-16be'; create table t(id, name text primary key, body) without rowid"
database logged "pragma journal_mode = wal; $table"
