// Builds dist/belfry.js, the one script that the server embeds. Run it with `make bundle`.

import { readFile, writeFile } from 'node:fs/promises';
import { argv } from 'node:process';
import { fileURLToPath } from 'node:url';

import { build, transform } from 'esbuild';

export const BUNDLE_PATH = fileURLToPath(new URL('dist/belfry.js', import.meta.url));

/** The style sheet is a string, which the minifier would leave as it is. */
const minifyStyles = {
  name: 'minify-styles',
  setup(builder) {
    builder.onLoad({ filter: /styles\.js$/ }, async ({ path }) => {
      const [, css] = (await readFile(path, 'utf8')).split('`');
      const { code } = await transform(css, { loader: 'css', minify: true });
      return { contents: `export const STYLES = ${JSON.stringify(code.trim())};` };
    });
  },
};

/** The script's text. It has no imports or exports, so it runs as a module or a classic script. */
export async function bundle() {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL('src/script.js', import.meta.url))],
    banner: { js: '// Generated from web/src by `make bundle`.' },
    bundle: true,
    minify: true,
    format: 'iife',
    target: 'es2022',
    plugins: [minifyStyles],
    write: false,
  });
  return outputFiles[0].text;
}

if (argv[1] === fileURLToPath(import.meta.url)) {
  await writeFile(BUNDLE_PATH, await bundle());
}
