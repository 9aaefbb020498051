// The element's style sheet. Each --belfry-* variable is public; the short names are private.

export const STYLES = /* css */ `
:host {
  display: inline-block;
  vertical-align: middle;
  color-scheme: light dark;
  --accent: var(--belfry-accent, light-dark(#2b59d9, #8aabff));
  --surface: var(--belfry-background, light-dark(#fff, #191b20));
  --ink: var(--belfry-text, light-dark(#171a21, #eceef2));
  --soft: var(--belfry-muted, light-dark(#5a6170, #a3aab8));
  --line: var(--belfry-border, light-dark(#e4e6eb, #2f333c));
  --wash: color-mix(in srgb, var(--ink) 5%, var(--surface));
  --tint: color-mix(in srgb, var(--accent) 10%, var(--surface));
}
:host([inline]) { display: block; }
:host([hidden]) { display: none; }
:host([theme=light]) { color-scheme: light; }
:host([theme=dark]) { color-scheme: dark; }

* { box-sizing: border-box; scrollbar-width: thin; }
h2, p, ul { margin: 0; padding: 0; font: inherit; }
button, input, a { margin: 0; font: inherit; color: inherit; text-decoration: none; }
button { padding: 0; border: 0; background: none; cursor: pointer; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: -2px; }
svg {
  flex: none; width: 18px; height: 18px;
  fill: none; stroke: currentColor; stroke-width: 1.7; stroke-linecap: round; stroke-linejoin: round;
}
svg:is(.previous, .next):dir(rtl) { scale: -1 1; }
[type=checkbox] { flex: none; width: 16px; height: 16px; accent-color: var(--accent); cursor: pointer; }
[type=checkbox]:focus-visible { outline-offset: 2px; }
.hidden { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }

.trigger { position: relative; display: grid; place-items: center; width: 40px; height: 40px; border-radius: 10px; }
.trigger:hover, .trigger[aria-expanded=true] { background: #8882; }
.trigger svg { width: 24px; height: 24px; }
.badge {
  position: absolute; top: 0; inset-inline-end: 8px; translate: min(50%, 14px); min-width: 16px; padding: 0 4px; border-radius: 8px;
  background: var(--belfry-badge, #d92d3a); color: var(--belfry-badge-text, #fff);
  font: 600 10.5px/16px var(--belfry-font, system-ui, sans-serif); white-space: nowrap;
}
.badge:dir(rtl) { translate: max(-50%, -14px); }

#panel {
  position: relative; flex-direction: column; overflow: hidden; container-type: inline-size; padding: 0; outline: 0;
  border: 1px solid var(--line); border-radius: var(--belfry-radius, 12px);
  background: var(--surface); color: var(--ink);
  font: 14px/1.45 var(--belfry-font, system-ui, sans-serif); text-align: start;
  white-space: normal; text-transform: none; letter-spacing: normal;
}
#panel:not([popover]) { display: flex; height: var(--belfry-height, 100%); }
#panel:popover-open {
  display: flex; position: fixed; inset: auto; margin: 0;
  width: min(var(--belfry-width, 420px), 100vw - 16px); height: var(--belfry-height, 580px);
  box-shadow: 0 16px 40px -8px #0003, 0 2px 8px #0001;
}

.header { display: flex; flex: none; align-items: center; gap: 2px; height: 52px; padding-inline: 16px 10px; }
.header:has(> .icon:first-child) { padding-inline: 8px; }
.header input { margin-inline: -2px 8px; }
h2 { flex: 1; font-size: 15px; font-weight: 600; }
.icon, .number { display: grid; flex: none; place-items: center; min-width: 32px; height: 32px; border-radius: 8px; color: var(--soft); }
:is(.icon, .number):hover { background: #8882; color: var(--ink); }
.icon[aria-disabled] { opacity: .4; background: none; color: var(--soft); cursor: default; }

[role=tablist] {
  display: flex; flex: none; overflow-x: auto; padding: 0 8px; box-shadow: inset 0 -1px var(--line);
}
[role=tab] {
  position: relative; flex: none; height: 36px; padding: 0 8px 4px; border-radius: 6px;
  color: var(--soft); font-size: 13px; font-weight: 500;
}
[role=tab]:hover, [aria-selected=true] { color: var(--ink); }
[aria-selected=true]::after { content: ''; position: absolute; inset: auto 8px 0; border-top: 2px solid var(--accent); }
.count { margin-inline-start: 1px; padding: 1px 6px; border-radius: 9px; background: var(--wash); font-size: 11px; font-weight: 600; }
[aria-selected=true] .count { background: var(--tint); color: var(--accent); }

.notice {
  display: flex; align-items: center; gap: 8px; min-height: 38px; padding-inline: 14px 10px; font-size: 13px;
  background: light-dark(#fff6dd, #3a2f12); color: light-dark(#6b4a00, #f5d78a);
}
.notice span { flex: 1; }
.notice .icon { color: inherit; }
.retry { padding: 6px; border-radius: 6px; font-weight: 600; }

.content { position: relative; flex: auto; min-height: 0; overflow-y: auto; }
[popover] .content { overscroll-behavior: contain; }
.item { position: relative; display: flex; gap: 8px; padding: 12px 14px; border-bottom: 1px solid var(--line); }
.item:last-child { border: 0; }
.item:hover { background: var(--wash); }
.item.selected { background: var(--tint); }
.item input { z-index: 1; margin-top: 2px; }
.dot { flex: none; width: 8px; height: 8px; margin: 6px 4px 0; border-radius: 50%; }
.unread > .dot { border: 4px solid var(--accent); }
.text { flex: 1; min-width: 0; overflow-wrap: anywhere; }
.title { display: block; width: 100%; outline: 0; text-align: start; cursor: pointer; }
.title::after { content: ''; position: absolute; inset: 0; }
.title:focus-visible::after { outline: 2px solid var(--accent); outline-offset: -2px; border-radius: 4px; }
.unread .title { font-weight: 600; }
.clamp { display: -webkit-box; overflow: hidden; -webkit-box-orient: vertical; -webkit-line-clamp: 3; }
.expanded .clamp { display: block; }
.text p { margin-top: 1px; color: var(--soft); font-size: 13px; white-space: pre-line; }
.expanded p, time { position: relative; }
.meta { display: flex; flex-wrap: wrap; align-items: center; gap: 4px; margin-top: 5px; color: var(--soft); font-size: 12px; }
time { margin-inline-end: 4px; cursor: pointer; }
.tag { padding: 0 7px; border: 1px solid var(--line); border-radius: 10px; font-size: 11px; line-height: 17px; }
.actions { position: absolute; bottom: 6px; inset-inline-end: 10px; display: flex; }
@media (hover: hover) {
  .actions {
    opacity: 0; border: 1px solid var(--line); border-radius: 9px;
    background: var(--surface); box-shadow: 0 1px 3px #0001;
  }
  .item:hover .actions, .item:has(:focus-visible) .actions { opacity: 1; }
}
@media (hover: none) {
  .meta { padding-inline-end: 96px; }
}

.placeholder {
  display: grid; place-content: center; justify-items: center; gap: 12px; height: 100%; min-height: 200px;
  padding: 24px; color: var(--soft); text-align: center;
}
.placeholder svg { box-sizing: content-box; width: 28px; height: 28px; padding: 16px; border-radius: 50%; background: var(--wash); stroke-width: 1.4; }
.skeleton div {
  height: 44px; margin: 22px 38px 38px;
  background: linear-gradient(var(--line) 0 0) 0 0 / 55% 10px no-repeat, linear-gradient(var(--wash) 0 0) 0 20px / 90% 10px no-repeat, linear-gradient(var(--wash) 0 0) 0 38px / 25% 6px no-repeat;
}
@media (prefers-reduced-motion: no-preference) {
  .skeleton { animation: pulse .9s infinite alternate; }
  [role=switch]::before { transition: margin .12s; }
}
@keyframes pulse { from { opacity: .2; } }

.pager {
  display: flex; flex: none; align-items: center; gap: 2px; padding: 6px 8px; border-top: 1px solid var(--line);
  color: var(--soft); font-size: 13px; font-variant-numeric: tabular-nums;
}
.pager button { min-width: 28px; height: 28px; }
.number { padding: 0 5px; }
.number[aria-current] { background: var(--tint); color: var(--accent); font-weight: 600; }
form { flex: 0 1 60px; min-width: 0; margin: 0; margin-inline-start: auto; }
form input {
  width: 100%; height: 28px; padding: 0; border: 1px solid var(--line); border-radius: 8px;
  background: none; color: var(--ink); text-align: center; appearance: textfield;
}
::placeholder { color: var(--soft); }
::-webkit-inner-spin-button { display: none; }
@container (width < 390px) { .spare { display: none; } }

.hint { padding: 0 16px 12px; color: var(--soft); font-size: 13px; }
.hint + .placeholder { height: auto; }
.topic {
  display: flex; align-items: center; justify-content: space-between; gap: 12px; padding: 12px 16px;
  border-top: 1px solid var(--line); overflow-wrap: anywhere; cursor: pointer;
}
[role=switch] { width: 34px; height: 20px; border: 2px solid #0000; border-radius: 10px; background: var(--soft); appearance: none; }
[role=switch]::before { content: ''; display: block; width: 0; border: 8px solid var(--surface); border-radius: 50%; }
[role=switch]:checked { background: var(--accent); }
[role=switch]:checked::before { margin-inline-start: 14px; }
`;
