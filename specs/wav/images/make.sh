# A hundred samples of a tone, by SoX.
# Run it in an empty folder, and bring back the images.
set -e
sox -R -r 8000 -n -c 2 -b 16 tone.wav synth 100s sine 440 vol 0.5
