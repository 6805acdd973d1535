// Files that are dropped anywhere on the page.

/** Those directly inside it. */
async function filesOf(folder: FileSystemDirectoryEntry): Promise<File[]> {
  const reader = folder.createReader(), files = [];
  for (;;) {
    const entries = await new Promise<FileSystemEntry[]>((resolve, reject) => { reader.readEntries(resolve, reject); });
    if (entries.length === 0) return files;
    for (const entry of entries.filter(({isFile}) => isFile) as FileSystemFileEntry[]) {
      files.push(await new Promise<File>((resolve, reject) => { entry.file(resolve, reject); }));
    }
  }
}

export function onDrop(take: (files: File[]) => void): void {
  const mark = (isDropping: boolean) => document.body.classList.toggle("is-dropping", isDropping);
  addEventListener("dragover", (event) => {
    if (mark(event.dataTransfer?.types.includes("Files") ?? false)) event.preventDefault();
  });
  addEventListener("dragleave", () => mark(false));
  addEventListener("drop", (event) => {
    const files = [...event.dataTransfer?.files ?? []];
    mark(false);
    if (files.length === 0) return;
    event.preventDefault();
    const entry = [...event.dataTransfer?.items ?? []].find(({kind}) => kind === "file")?.webkitGetAsEntry();
    // An empty folder is passed on as a file, which the worker then says that it cannot read.
    const found = files.length === 1 && entry?.isDirectory ? filesOf(entry as FileSystemDirectoryEntry).catch(() => []) : Promise.resolve([]);
    void found.then((inside) => { take(inside.length > 0 ? inside : files); });
  });
}
