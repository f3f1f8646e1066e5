// Whether an answer can be trusted, decided as `classify` decides it.

export const MEANINGS = {
  ok: "the model is sure",
  uncertain: "it may be another",
  unfamiliar: "unlike what it learned",
};

/** `reference` holds the centre and spread of the training images' embeddings, and then the embeddings. */
function distanceFrom(reference, embedding) {
  const { length } = embedding;
  const standard = embedding.map((value, at) => (value - reference[at]) / reference[length + at]);
  let least = Infinity;
  for (let start = 2 * length; start < reference.length; start += length) {
    least = Math.min(least, standard.reduce((sum, value, at) => sum + (value - reference[start + at]) ** 2, 0));
  }
  return Math.sqrt(least / length);
}

/** Null for a model whose status the page cannot work out. */
export function statusOf([label, probability], embedding, reference, { calibration, notACharacter }) {
  if (!calibration) return null;
  const { farthest, threshold } = calibration;
  const far = farthest !== null && reference.length > 0 && distanceFrom(reference, embedding) > farthest;
  if (far || label === notACharacter) return "unfamiliar";
  return threshold !== null && probability >= threshold ? "ok" : "uncertain";
}
