sox -R -n -r 8000 -c 1 -b 8 -t wav mono.img synth 101s sine 440
sox -R -n -r 8000 -c 2 -b 24 -t wav extensible.img synth 100s sine 440
sox -R -n -r 8000 -c 2 -e floating-point -t wav float.img synth 100s sine 440
