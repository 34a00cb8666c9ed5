// WAV sound files. A recorder writes the sizes last, so a power cut leaves them wrong.

import "../tools.dsl";
import "../zeros.dsl";
import "chunks.dsl";
import "format.dsl";
import "rf64.dsl";
import "sizes.dsl";
import "repairs.dsl";

format "WAV" signature (R.id == "RIFF" or R.id == "RF64" or R.id == "BW64") and R.form == "WAVE";
foreign "a big-endian WAV file" advice "convert it first: sox FILE -L NEW.wav": R.id == "RIFX" and R.form == "WAVE";

asset "the sound": for c in chunks, c.id == "data", is_measured(c), is_playable()
    => size c.size named (F.encoding, F.channels, F.rate, F.bits) holds c.contents;
asset "the chunk `{c.id}`": for c in chunks, not c.is_structure, is_measured(c) => size c.size holds c.contents;

unchecked "the {SIZE - next(last())} bytes after the last chunk"
    when exists(let c = last(), is_measured(c), next(c) < SIZE, not goes_on(c));

extract "sound.wav": (.size = image_size()) holds bytes[image_size()] @ 0;
