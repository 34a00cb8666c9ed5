# Pictures of each colour type: packed, deep, interlaced, stored, in many chunks, and with ancillary chunks.
pgmramp -diagonal 12 9 >grey.pgm
pgmtoppm red-blue grey.pgm >colour.ppm
echo 'Title A ramp' >text

pbmmake -gray 13 5 | pnmtopng >out/bits
pnmtopng -force -compression 0 grey.pgm >out/stored
pnmtopng -transparent red -background blue colour.ppm >out/palette
pnmtopng -force -interlace -gamma 0.45 -text text colour.ppm >out/interlaced
pnmtopng -force -alpha grey.pgm -comp_buffer_size 32 colour.ppm >out/chunks
pgmramp -maxval 65535 -lr 7 3 | pnmtopng -force >out/deep
