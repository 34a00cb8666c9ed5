rows="with recursive n(i) as (select 1 union all select i + 1 from n where i < 40)"
for vacuum in none incremental; do
    sqlite3 $vacuum.img "pragma page_size = 512; pragma auto_vacuum = $vacuum;
        create table t(id integer primary key, name text, body blob);
        create index by_name on t(name);
        create table pairs(a, b, primary key(a, b)) without rowid;
        $rows insert into t select i, printf('name %010d', i * 7 % 41), zeroblob(i % 13 / 12 * 1200 + i) from n;
        insert into pairs values (1, 'one'), (2.5, null is null);
        delete from t where id between 20 and 27;"
done
