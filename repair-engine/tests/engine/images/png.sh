echo 'Title a ramp' >text
pgmramp -lr 24 16 | pnmtopng -force -text text -gamma 0.45 >grey.img
ppmpat -g2 -randomseed 1 16 16 | pnmtopng -interlace -comp_buffer_size 32 >palette.img
