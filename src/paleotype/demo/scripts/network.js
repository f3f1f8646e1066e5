// The model, run by onnxruntime-web, and its scores as probabilities.

async function fetched({ address, integrity }) {
  const response = await fetch(address, { integrity });
  if (!response.ok) throw new Error(`${address} is missing`);
  return new Uint8Array(await response.arrayBuffer());
}

export class Network {
  #last = Promise.resolve();

  static async load(settings) {
    const { script, engine, graph, reference } = settings.files;
    const loading = [import(new URL(script.address, document.baseURI)), fetched(engine), fetched(graph), fetched(reference)];
    const [ort, wasmBinary, content, embeddings] = await Promise.all(loading);
    // Threads need headers that a plain file server does not send.
    Object.assign(ort.env.wasm, { wasmBinary, numThreads: 1 });
    const session = await ort.InferenceSession.create(content, { logSeverityLevel: 3 });
    const { input, view } = settings;
    return Object.assign(new Network(), { ort, session, input, side: view.size, reference: new Float32Array(embeddings.buffer) });
  }

  /** The named outputs for prepared inputs that lie one after another in `pixels`. */
  run(pixels, outputs) {
    const tensor = new this.ort.Tensor("uint8", pixels, [pixels.length / this.side ** 2, this.side, this.side]);
    // A session runs one batch at a time.
    const running = this.#last.then(() => this.session.run({ [this.input]: tensor }, outputs));
    this.#last = running.catch(() => {});
    return running;
  }
}

const argmax = (values) => values.reduce((best, value, place) => (value > values[best] ? place : best), 0);

/** Calibrated as the predictor does it: by the temperature of the answer given. */
export function probabilities(scores, head) {
  if (head.kind === "multi") return Array.from(scores, (score, at) => 1 / (1 + Math.exp(-score / head.temperatures[at])));
  const best = argmax(scores);
  const powers = Array.from(scores, (score) => Math.exp((score - scores[best]) / head.temperatures[best]));
  const total = powers.reduce((sum, power) => sum + power);
  return powers.map((power) => power / total);
}

/** Of one class against the others. Unlike a probability, it still moves when the model is sure. */
export function logOdds(scores, head, target) {
  const others = Array.from(scores).filter((_, place) => place !== target);
  if (head.kind === "multi" || !others.length) return scores[target];
  const top = Math.max(...others);
  return scores[target] - top - Math.log(others.reduce((sum, score) => sum + Math.exp(score - top), 0));
}
