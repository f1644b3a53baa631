// Runs on the audio thread: gathers the input into 16-bit blocks of a twentieth of a second.

class Capture extends AudioWorkletProcessor {
  #block = new Int16Array(Math.round(sampleRate / 20));
  #filled = 0;

  process([[samples]]) {
    for (const sample of samples ?? []) {
      this.#block[this.#filled++] = Math.round(32767 * Math.max(-1, Math.min(1, sample)));
      if (this.#filled === this.#block.length) {
        this.port.postMessage(this.#block);
        this.#filled = 0;
      }
    }
    return true;
  }
}

registerProcessor("capture", Capture);
