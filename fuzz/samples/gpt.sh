# Disks of 128 KiB: plain, with a hybrid MBR, and with a short table.
id=11111111-2222-3333-4444-55555555555
disk() {
    name=$1
    shift
    truncate -s 128K "out/$name"
    sgdisk -a 1 -U ${id}0 "$@" "out/$name" >/dev/null
}
two="-n 1:40:99 -u 1:${id}1 -t 1:ef00 -c 1:boot -n 2:100:199 -u 2:${id}2 -c 2:data"

disk plain $two
disk hybrid $two -h 1
disk short -S 8 $two -n 7:200:210 -u 7:${id}7
