# Recordings in each kind of format chunk, of odd length, and with a chunk after the sound.
sound() {
    name=$1
    shift
    sox -R -r 8000 -n -t wav "$@" "out/$name" synth 51s sine 440 vol 0.5
}

sound bytes -b 8 -c 1
sound stereo -b 16 -c 2
sound extensible -b 24 -c 3
sound float -e float -b 32
sound law -e a-law
sound adpcm -e ima-adpcm
python3 - <<'END'
body = open("out/stereo", "rb").read()[8:] + b"LIST\x12\0\0\0INFOINAM\6\0\0\0title\0"
open("out/tagged", "wb").write(b"RIFF" + len(body).to_bytes(4, "little") + body)
END
