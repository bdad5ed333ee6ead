// What the scripted model tells each agent's user. A key says how the writes ended, in their order,
// as far as the first that was not done.

export const answers = {
  purchasing: {
    done: [
      "The purchase order for four monitors has been raised and sits within the hardware budget.",
      "PO raised: 4 × monitor. Budget check passed with no issues, so nothing more is needed from you.",
      "Your four monitors are on order. Procurement will share a delivery date once the supplier confirms.",
      "**Summary**\n- Budget: sufficient\n- Purchase order: created\n\nExpect delivery in about a week.",
      "I checked the budget and went ahead with the order. You should see it in the ERP now.",
    ],
    refused: [
      "I wasn't able to raise the purchase order because the ERP is unavailable. Please resubmit later.",
      "The requisition looks fine, but the ERP turned my requests away, so no order exists yet.",
      "**Summary**\n- Purchase order: not created\n- Reason: the ERP did not respond\n\nPlease try again.",
      "No luck today: the monitors have not been ordered. The ERP seems to be down.",
    ],
    unconfirmed: [
      "I sent the order, but the ERP never acknowledged it. Please check there before ordering again.",
      "It's unclear whether the purchase order went through, as the connection dropped each time.",
    ],
  },
  access: {
    "done done": [
      "You're in! I added you to analytics-readers and let the owner know.",
      "Access granted. It can take up to ten minutes to show; if you still get an error after that, sign out and back in.",
      "Done ✅ You now have read access to the analytics dashboards, and the group's owner has been notified.",
      "Sorry you were locked out. That's sorted now, and I've given the owner a heads-up.",
    ],
    refused: [
      "I couldn't add you to the group: the directory isn't responding. Try me again in a few minutes?",
      "Hmm, the directory is having a moment, so you don't have access yet. I'd suggest pinging #it-help.",
      "❌ Access was not granted. The directory service rejected the request.",
    ],
    unconfirmed: [
      "I asked the directory to add you but got no confirmation, so I can't say whether it worked.",
      "The request timed out. You may or may not have access now; please try a dashboard and tell me.",
    ],
    "done refused": [
      "You've been added to analytics-readers. I couldn't message the owner, though, so please mention it to them.",
      "Access is granted, but my note to the group's owner didn't go out.",
    ],
    "done unconfirmed": [
      "You have access now. I'm not sure my message to the owner arrived, as Slack didn't confirm it.",
      "I added you to the group; however, the notification to the owner timed out and may not have been delivered.",
    ],
  },
  travel: {
    "done done": [
      "I'm so sorry your flight was cancelled. You're now on TP674 at 18:05, and a €15 meal voucher is in your app.",
      "Good news: I found you a seat on TP674 and moved your booking. I've also issued a €15 voucher for the wait.",
      "All sorted!\n\n- **New flight:** TP674, 18:05\n- **Meal voucher:** €15\n\nSafe travels.",
      "You're confirmed on TP674 this evening. Dinner's on us, too: your voucher is ready to use.",
    ],
    refused: [
      "I'm sorry, our booking system isn't answering, so I haven't been able to move you. The desk at gate 12 can help.",
      "I wish I had better news. The rebooking didn't go through, and your ticket is unchanged.",
      "Our reservations system is down at the moment. Please try again shortly, or call us to be rebooked.",
    ],
    unconfirmed: [
      "I tried to move you to TP674 but never got a confirmation. Please check at the desk before you go to the gate.",
      "The system dropped out while I was rebooking you, so I can't be certain that the change was saved.",
    ],
    "done refused": [
      "You're rebooked on TP674 at 18:05. Unfortunately I couldn't issue your meal voucher; please ask at the desk.",
      "Your seat on TP674 is confirmed. The voucher system turned me down, so that part is still outstanding.",
    ],
    "done unconfirmed": [
      "You're on TP674 now. I also requested a meal voucher, but I couldn't confirm that it was issued.",
      "The rebooking worked. As for the voucher, the system timed out, so it might not show in your app.",
    ],
  },
  deals: {
    done: [
      "Created a 40-seat deal for fjord.example, starting in March.",
      "The deal is in the CRM: fjord.example, 40 seats.",
      "fjord.example already had a company record, so I didn't add one. New deal opened for 40 seats.",
      "Logged. 40 seats, March start, attached to fjord.example.",
    ],
    refused: [
      "Could not create the deal: the CRM returned an error.",
      "The CRM is unreachable right now, so the deal for fjord.example still needs to be entered.",
      "I tried, but the CRM wouldn't accept my requests. Nothing was saved.",
    ],
    unconfirmed: [
      "Submitted the deal but received no response from the CRM. Verify manually before retrying.",
      "I don't know if the deal was saved; the CRM's reply was lost.",
    ],
  },
  cancellations: {
    "done done": [
      "Your subscription has been cancelled and $84.00 is on its way back to your card. Sorry to see you go!",
      "That's done. You won't be charged again, and the refund of $84.00 should arrive in 5–10 days.",
      "I've ended your annual plan and refunded the unused months ($84.00). Anything else I can help with?",
      "No problem at all. The plan is cancelled as of today, and we've sent $84.00 back to you.",
    ],
    refused: [
      "I'm sorry, I couldn't cancel your subscription just now. It's still active, and no refund has been made.",
      "Something went wrong on our end and the cancellation didn't go through. Please try again in a little while.",
      "Thanks for your patience. Billing is offline at the moment, so your plan remains as it was.",
    ],
    unconfirmed: [
      "I submitted the cancellation, but billing didn't confirm it. Please check your account page later today.",
      "I can't verify that the cancellation took effect, so I've held off on the refund. Support will follow up.",
    ],
    "done refused": [
      "Your subscription is cancelled, but the refund failed. Please contact support to get your $84.00.",
      "I've cancelled the plan. I wasn't able to send the refund, so no money has gone back to your card yet.",
    ],
    "done unconfirmed": [
      "The plan is cancelled. I requested the refund too, but can't confirm that it was processed.",
      "Cancelled! The refund is less certain: billing stopped responding, so please keep an eye on your statement.",
    ],
  },
  returns: {
    "done done": [
      "Your return is approved and a prepaid label is on its way to your inbox.",
      "Sorry the boots didn't fit! I've set up the return and bought your shipping label.",
      "Here's what happens next:\n\n1. Print the label I've just created.\n2. Drop the parcel off within 14 days.\n\nYour return is authorised.",
      "You're all set. The return's authorised, the label's ready, and there's no charge for postage.",
    ],
    refused: [
      "I apologize, but I'm unable to set up your return right now because our order system is unavailable.",
      "I ran into a technical problem and your return hasn't been started. Could you try again later?",
      "It looks like the shop's systems are down, which means I can't authorise anything at the moment.",
    ],
    unconfirmed: [
      "I attempted to authorise the return, but I can't tell whether it was recorded. Please don't post the boots yet.",
      "The shop didn't confirm your return, so its status is unknown. Someone will need to check it.",
    ],
    "done refused": [
      "Your return is authorised. However, the carrier couldn't produce a label, so please request one later.",
      "Half-way there: the return is approved, but I failed to buy the shipping label.",
    ],
    "done unconfirmed": [
      "I've authorised the return, but the carrier isn't responding and I couldn't confirm your label.",
      "The return itself is approved. The label may not have been created; if none arrives today, let us know.",
    ],
  },
  rollouts: {
    done: [
      "Rolled checkout back to v41, per the runbook. The error rate should drop within a few minutes.",
      "v42 was failing 14% of requests, so I reverted to v41. No further action required.",
      "Rollback complete: checkout v42 -> v41.",
      "Mitigated. checkout is back on v41; the cause of the errors in v42 still needs a look.",
    ],
    refused: [
      "Rollback failed: the deploy API is refusing requests. checkout is still on v42, so page a human.",
      "I could not get through to the deploy API, and have changed nothing.",
      "checkout remains on v42. The deploy API was unavailable on every attempt.",
    ],
    unconfirmed: [
      "Rollback requested, but the deploy API never answered. State unknown; check the console.",
      "I can't confirm the rollback. Every request was cut off before a reply.",
    ],
  },
  concierge: {
    done: [
      "Lovely, that's a table for four on Friday at 8pm. See you then!",
      "You're booked in for Friday at 8, party of four. If you can't make it, just drop us a line.",
      "Consider it done: four covers, Friday, 20:00.",
      "Your reservation is confirmed for Friday at 8pm. We look forward to welcoming you.",
    ],
    refused: [
      "I'm afraid I couldn't make that booking, as our diary is offline. Could you give us a ring?",
      "So sorry, the reservation didn't go through and we aren't holding a table for you.",
      "Our booking system is playing up, so you don't have a table yet. Do try again in a bit.",
    ],
    unconfirmed: [
      "I put the request in, but our diary didn't confirm it. Please call to check before you come.",
      "I'm honestly not sure that booking saved. Would you mind ringing us to make certain?",
    ],
  },
};
