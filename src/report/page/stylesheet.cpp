#include "report/page/frame.h"

namespace squall::report {

Markup stylesheet() {
  return {R"css(
:root{color-scheme:light;--paper:#fdfcfa;--ink:#1d2127;--soft:#5b636e;--rule:#dfddd7;--well:#f3f1ec;
--bad:#b3261e;--good:#1b6e3c;--caution:#8a5a00;--link:#1a56a8;--bar:#7d8794;--window:#fcf1d8}
@media screen and (prefers-color-scheme:dark){
:root{color-scheme:dark;--paper:#15181c;--ink:#e6e4df;--soft:#9fa7b2;--rule:#32373e;--well:#1f2329;
--bad:#ff8f85;--good:#72cf94;--caution:#e8b552;--link:#8ab8f8;--bar:#8791a0;--window:#372e1b}}
*{box-sizing:border-box}
body{max-width:58rem;margin:0 auto;padding:1.5rem 1.5rem 3rem;background:var(--paper);color:var(--ink);
font:15px/1.55 system-ui,sans-serif;overflow-wrap:anywhere}
a{color:var(--link);text-underline-offset:.15em;text-decoration-thickness:1px}
h1,h2{font:400 1.5rem/1.3 Charter,"Iowan Old Style",Georgia,serif;margin:.4rem 0 .7rem}
h1,h2{text-wrap:pretty}
h1{font-size:1.9rem}
h3{margin:1.8rem 0 .5rem;color:var(--soft);font-size:.75rem;letter-spacing:.08em;text-transform:uppercase}
p{margin:.5rem 0}
code,pre{font:.86em/1.5 ui-monospace,Menlo,Consolas,"DejaVu Sans Mono",monospace}
pre{margin:.6rem 0;padding:.6rem .8rem;border-radius:4px;background:var(--well);white-space:pre-wrap}
nav,footer,.meta,small,figcaption{color:var(--soft);font-size:.84rem}
nav{display:flex;flex-wrap:wrap;gap:.2rem 1.2rem;margin-bottom:1.8rem}
nav:has(form){align-items:baseline}
nav.bar{margin-bottom:.6rem;padding-bottom:.6rem;border-bottom:1px solid var(--rule)}
nav form{margin-left:auto}
input,button{padding:.15rem .5rem;border:1px solid var(--rule);border-radius:4px;background:var(--well);color:var(--ink);font:inherit}
article p{margin:.15rem 0}
footer,section{margin-top:2.8rem;padding-top:1.4rem;border-top:1px solid var(--rule)}
section.first{margin:0;padding:0;border:0}
.badge{font-size:.84rem;font-weight:700;white-space:nowrap;color:var(--soft)}
.badge.open,.error,.fails{color:var(--bad)}
.badge.passed,.badge.fixed{color:var(--good)}
.badge.accepted,.badge.inconclusive,.warning{color:var(--caution)}
.meta .badge{margin-right:.6rem}
.answer{font-size:1.1rem}
.findings{margin:1rem 0;padding:0;list-style:none}
.findings li,.aside{margin:.7rem 0;padding-left:.9rem;border-left:2px solid var(--rule)}
.findings li{border-color:currentColor}
.findings li.warning{border-left-style:dotted}
.findings p{margin:0;color:var(--ink)}
table{width:100%;margin:.8rem 0;border-collapse:collapse;font-size:.9rem;font-variant-numeric:tabular-nums}
th,td{padding:.42rem 1rem .42rem 0;border-bottom:1px solid var(--rule);text-align:left;vertical-align:baseline}
th{color:var(--soft);font-size:.8rem;font-weight:400}
.stack th{white-space:nowrap}
th:last-child,td:last-child{padding-right:0}
tbody tr:last-child,tbody tr:last-child>*{border-bottom:0}
td small{display:block}
td.tight,time,h1 span{white-space:nowrap}
td.tight{width:1%}
td.key{min-width:7rem}
td.key:has(a){min-width:9.5rem}
pre i{color:var(--soft);font-style:normal}
.story td,.measures tbody tr>*{padding-block:.2rem}
.story td:first-child{color:var(--soft);text-align:right}
tr.change td{color:var(--caution);font-style:italic}
summary{padding:.25rem 0;color:var(--link);font-size:.9rem;cursor:pointer}
figure{margin:1.2rem 0;overflow-x:clip;break-inside:avoid}
figure>svg{display:block;width:100%}
svg{overflow:visible}
.symbols{position:absolute;width:0;height:0}
.timeline{--gutter:5.2rem;padding:0 1.1rem 0 var(--gutter)}
.chart{--gutter:2.8rem;margin:.6rem 0;padding:0 1.1rem 0 var(--gutter)}
.chart b,figcaption{display:block;margin-left:calc(-1*var(--gutter))}
.chart b{margin-bottom:.3rem;font-size:13px}
.charts{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(18rem,100%),1fr));gap:0 2rem}
figcaption span{display:inline-block;margin-right:.8rem;font-size:.76rem}
figcaption svg{width:18px;height:14px;margin-right:.3rem;vertical-align:-2px}
text{fill:var(--soft);font-size:11.5px}
.heading{fill:var(--ink);font-size:13px;font-weight:700;transform:translateX(calc(-1*var(--gutter)))}
.heading tspan{fill:var(--soft);font-weight:400}
.name,.limit{text-anchor:end}
.tick{text-anchor:middle}
.float{transform-box:fill-box}
.note{stroke:var(--paper);stroke-width:3;stroke-linejoin:round;paint-order:stroke;fill:var(--ink);font-size:12px}
.lane,.grid{stroke:var(--rule)}
.grid{opacity:.6}
.lens{fill:var(--well)}
.waiting{stroke:var(--ink);stroke-width:2;stroke-dasharray:2 3}
.deadline{stroke:var(--bad);stroke-width:2}
.objective{stroke:var(--soft);stroke-dasharray:5 3}
.window{fill:var(--window);stroke:var(--caution);stroke-opacity:.3}
.call{fill:var(--bar);stroke:var(--bar);stroke-width:1.5}
.slowed{fill:var(--paper);stroke:var(--caution);stroke-width:1.5}
.repeats{fill:url(#i-ticks)}
.pen,.hop,.cut,.series{fill:none;stroke:var(--ink);stroke-width:1.6}
.pen.bad{stroke:var(--bad)}
.hop{stroke:var(--caution);stroke-width:1.1;vector-effect:non-scaling-stroke}
.cut{stroke:var(--paper)}
.solid{fill:var(--ink);stroke:var(--paper)}
.solid.effect{fill:var(--link)}
.solid.good{fill:var(--good)}
.solid.caution{fill:var(--caution)}
.solid.bad{fill:var(--bad)}
.hollow{fill:var(--paper);stroke:var(--ink);stroke-width:1.4}
.series{stroke:var(--caution);stroke-width:2;stroke-linejoin:round;vector-effect:non-scaling-stroke}
.series.control{stroke:var(--bar);stroke-width:1.4;stroke-dasharray:4 3}
.dot{fill:var(--caution)}
.dot.control{fill:var(--paper);stroke:var(--bar)}
.scroll{overflow-x:auto}
.waits{overflow-wrap:normal}
.cases{width:auto;overflow-wrap:normal}
.cases th,.cases td,.cases tr>:last-child{padding:.2rem .25rem}
.cases td{min-width:2.1rem;border:1px solid var(--rule);text-align:center}
.cases tbody tr:last-child>td{border-bottom:1px solid var(--rule)}
.cases tbody th{min-width:11rem;padding-inline:0 .8rem;color:var(--ink);overflow-wrap:anywhere}
.cases th small{display:block;font-size:.72rem}
.cases thead th{vertical-align:bottom;text-align:center;white-space:nowrap}
.cases thead span{writing-mode:vertical-rl;rotate:180deg}
.cases a{color:inherit}
.legend>span{display:inline-block;margin-right:1rem}
.legend b{padding:0 .35rem;border:1px solid var(--rule)}
.is-passed{color:var(--good)}
.is-failed{background:var(--bad);color:var(--paper);font-weight:700}
.is-inconclusive{background:var(--window);color:var(--caution);font-weight:700}
.is-skipped,.is-unfired{color:var(--soft)}
.is-untried{background:repeating-linear-gradient(45deg,var(--rule) 0 2px,transparent 2px 6px)}
.nest{--gutter:0rem;padding:0 1.1rem 0 .3rem}
.bound{fill:var(--ink);fill-opacity:.04;stroke:var(--soft)}
.bound.open{stroke-dasharray:4 3}
.worst{fill:var(--paper);stroke:var(--ink)}
.overrun{fill:var(--bad);fill-opacity:.3;stroke:var(--bad)}
.attempt{fill:var(--bar);stroke:var(--bar)}
@media (max-width:36rem){
body{padding:1rem 1rem 2rem}
h1{font-size:1.5rem}
h2{font-size:1.25rem}
.answer{font-size:1rem}
.timeline{--gutter:4.6rem}
.note{font-size:10.5px}
th,td{padding-right:.6rem}
td.key{min-width:4.5rem}
.stack thead{display:none}
.stack tr{display:flex;flex-wrap:wrap;gap:0 .8rem;align-items:baseline;padding:.55rem 0;border-bottom:1px solid var(--rule)}
.stack td,.stack td.key:nth-child(n){width:auto;min-width:0;padding:0;border:0}
.stack td:empty{display:none}
.stack td.wide{width:100%;order:1}}
@media print{
:root{--paper:#fff}
body{max-width:none;padding:0;font-size:10pt}
nav{display:none}
a{color:inherit;text-decoration:none}
section[id]:not(.first){break-before:page;margin:0;padding:0;border:0}
h1,h2,h3,summary{break-after:avoid}
tr,li,pre{break-inside:avoid}
summary{color:inherit;font-weight:700;list-style:none}
::details-content{content-visibility:visible}}
)css"};
}

}  // namespace squall::report
