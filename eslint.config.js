import js from '@eslint/js';
import globals from 'globals';

// Browser tests hold functions that run in the page, so they see both sets of globals.
const browserFiles = ['web/**', 'demo/**', 'examples/**', 'tests/web/**'];

export default [
  { ignores: ['build/', 'web/dist/'] },
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: 'error' },
    rules: {
      curly: 'error',
      eqeqeq: ['error', 'smart'],
      'no-unused-vars': ['error', { ignoreRestSiblings: true }],
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
  { ignores: ['web/**'], languageOptions: { globals: globals.node } },
  { files: browserFiles, languageOptions: { globals: globals.browser } },
];
