// The time stamp of MS-DOS: a date from 1980 on in the high half, and a time in steps of two seconds.

// Years that start in March end with their leap day.
fn days_since_1970(year, month, day) = {
    let y = year - int(month < 3);
    365 * y + y / 4 - y / 100 + y / 400 + (153 * ((month + 9) % 12) + 2) / 5 + day - 719469
};

// In nanoseconds. The stamp has no time zone, and is taken as UTC.
fn dos_time(stamp, hundredths) = if stamp >> 16 == 0 { undefined } else {
    let days = days_since_1970(1980 + (stamp >> 25), stamp >> 21 & 15, stamp >> 16 & 31);
    let seconds = ((days * 24 + (stamp >> 11 & 31)) * 60 + (stamp >> 5 & 63)) * 60 + 2 * (stamp & 31);
    (100 * seconds + hundredths) * 10_000_000
};

// Such a volume has no permissions but a flag for "read-only".
fn dos_mode(attributes) = if attributes & 0x10 != 0 { 0x41ED } else if attributes & 1 != 0 { 0x8124 } else { 0x81A4 };
