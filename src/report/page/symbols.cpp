#include "report/page/frame.h"

namespace squall::report {

Markup symbols() {
  return markup(R"(<svg class="symbols" aria-hidden="true"><defs>
<pattern id="i-ticks" width="4" height="4" patternUnits="userSpaceOnUse"><path class="pen" d="M1 0v4"/></pattern>
<symbol id="i-hop" viewBox="0 0 2 1" preserveAspectRatio="none" overflow="visible"><path class="hop" d="M0 1Q1-1 2 1"/></symbol>
<path id="i-retry" class="hop" d="M-8 4Q0-12 8 4"/>
<path id="i-waiting" class="waiting" d="M-8 0h16"/>
<path id="i-call" class="call" d="M-7-3h14v6h-14z"/>
<path id="i-slowed" class="slowed" d="M-7-3h14v6h-14z"/>
<path id="i-repeats" class="repeats" d="M-8-5h16v10h-16z"/>
<path id="i-window" class="window" d="M-8-6h16v12h-16z"/>
<path id="i-failed" class="pen bad" d="M-3-3l6 6m0-6l-6 6"/>
<path id="i-effect" class="solid effect" d="M0-7l7 7-7 7-7-7z"/>
<path id="i-delivery" class="solid" d="M-4-5l9 5-9 5z"/>
<circle id="i-queue" class="hollow" r="3.5"/>
<g id="i-warning"><path class="solid caution" d="M0-8l8 14h-16z"/><path class="cut" d="M0-3v4m0 1.5v1.5"/></g>
<g id="i-success"><circle class="solid good" r="7.5"/><path class="cut" d="M-3.5 0l2.5 3 4.5-5.5"/></g>
<g id="i-failure"><path class="solid caution" d="M-7-7h14v14h-14z"/><path class="cut" d="M-4 0h8"/></g>
<path id="i-crash" class="solid bad" d="M0-9l2 5 5-3-2 5 4 2-4 2 2 5-5-3-2 5-2-5-5 3 2-5-4-2 4-2-2-5 5 3z"/>
</defs></svg>
)");
}

}  // namespace squall::report
