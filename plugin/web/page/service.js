// Requests to the service.

// An error to show. `controls` are the ids of the elements to mark, and `inputs` the names of the entries.
export class FormError extends Error {
  constructor({ message, code = "", line = null, controls = [], inputs = [] }) {
    super(message);
    Object.assign(this, { code, line, controls, inputs });
  }
}

async function* readLines(stream) {
  const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
  let partialLine = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = chunk.value.split("\n");
    lines[0] = partialLine + lines[0];
    partialLine = lines.pop();
    yield* lines;
  }
  if (partialLine) yield partialLine;
}

// Post [name, value] pairs and return the response's last line. Aborting `signal` disconnects, which cancels a fold.
export async function postForm(path, fields, { signal, onProgress } = {}) {
  const body = new FormData();
  for (const [name, value] of fields) body.append(name, value);
  let answer;
  try {
    const response = await fetch(`page/${path}`, { method: "POST", body, signal });
    for await (const line of readLines(response.body)) {
      const event = JSON.parse(line);
      if (event.progress) onProgress?.(event.progress);
      else answer = event;
    }
  } catch {
    answer = undefined;
  }
  if (!answer) throw new FormError({ message: "There was no response. Check that shiftfold’s service is running." });
  if (answer.error) throw new FormError(answer.error);
  return answer;
}
