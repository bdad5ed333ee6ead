/** Matches what ASan, LSan, TSan or UBSan prints when it finds a fault. */
export const sanitizerReport = /(Address|Leak|Thread|UndefinedBehavior)Sanitizer|: runtime error: /;
