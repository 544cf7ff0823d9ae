// The ways to hand the page a picture: choose, photograph, drop, paste, or take the sample.

import { byId, chooseFile } from "./dom.js";

/**
 * @param {(file: File) => void} use
 * @param {File} sample
 */
export function onPicture(use, sample) {
  const input = byId("picture", HTMLInputElement);
  const useFirst = (/** @type {FileList | null | undefined} */ files) =>
    files?.[0] && use(files[0]);
  const useChosen = () => {
    useFirst(input.files);
    input.value = ""; // Lets the same file be chosen again.
  };

  input.addEventListener("change", useChosen);
  byId("camera").onclick = () => chooseFile({ accept: "image/*", capture: "environment" }, use);
  byId("sample").onclick = () => use(sample);
  document.addEventListener("paste", (event) => useFirst(event.clipboardData?.files));

  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    document.body.classList.add("dragging");
  });
  document.addEventListener("dragleave", () => document.body.classList.remove("dragging"));
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    document.body.classList.remove("dragging");
    useFirst(event.dataTransfer?.files);
  });

  // A quick visitor may have chosen a file while the page was still loading.
  useChosen();
}

/** Fetched with the page, so that trying it tells the host nothing. */
export async function loadSample() {
  const response = await fetch("sample.png");
  return new File([await response.blob()], "sample.png");
}
