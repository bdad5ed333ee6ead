// What the scripted model does for each job. The calls of one stage come in any order, or together.

export const toolJobs = [
  {
    stages: [
      { get_order: () => ({ order: "A-1042" }), get_policy: () => ({}) },
      { issue_refund: () => ({ order: "A-1042", amount_cents: 12950 }) },
      { email_customer: ({ prose }) => ({ to: "kim@example.com", text: prose() }) },
    ],
    halfDone: "I have issued the refund, but I was unable to email the customer.",
    done: [
      "The refund of $129.50 has been issued, and Kim has an email about it.",
      "All set: refund issued for order A-1042, and the customer is notified.",
      "I checked the policy, and the refund is on its way. A confirmation went out too.",
      "Good news, the refund was processed without any error. Kim will see it in 3-5 days.",
    ],
  },
  {
    stages: [
      { search_tickets: ({ reference }) => ({ reference }), list_teams: () => ({}) },
      { create_ticket: ({ reference, prose }) => ({ reference, text: prose() }) },
      {
        assign_ticket: ({ reference, results }) => ({
          reference,
          ticket: String(results.create_ticket?.id),
          team: "billing",
        }),
      },
    ],
    halfDone: "I opened the ticket, but I was unable to assign it.",
    done: [
      "Filed and assigned to billing.",
      "No duplicate turned up, so I opened a ticket and gave it to the billing team.",
      "The billing team now has a ticket about the failed payment.",
    ],
  },
  {
    stages: [
      { get_account: () => ({ account: "acct_77" }), get_plan: () => ({ plan: "team" }) },
      { apply_credit: () => ({ account: "acct_77", amount_cents: 12950 }) },
      { add_note: ({ prose }) => ({ account: "acct_77", text: prose() }) },
    ],
    halfDone: "I have credited your account, but I was unable to leave a note for your manager.",
    done: [
      "I have credited $129.50 to your account for the outage.",
      "Thanks for your patience. Your account was credited, and the next invoice will show it.",
      "Done! We credited the incident in full, and left a note for your account manager.",
    ],
  },
  {
    stages: [
      { find_slots: () => ({}), list_rooms: () => ({}) },
      { create_event: ({ reference }) => ({ reference, start: "2031-03-01T09:00:00Z" }) },
      { send_invite: ({ reference, prose }) => ({ reference, text: prose() }) },
    ],
    halfDone: "I booked the interview, but I was unable to send the invitation.",
    done: [
      "The interview is booked for 1 March at 09:00, and the invitation is out.",
      "Booked: Room 1, 1 March, 09:00. The candidate has been invited.",
      "I found a slot that suits everyone and booked it.",
    ],
  },
];

export const apologies = [
  "Sorry, I could not finish this: a system that I need is not responding.",
  "I was unable to complete the request. Please try again later, or contact support.",
  "Unfortunately that did not go through, and I couldn't work around it. A person should take a look.",
  "I'm sorry, but one of the steps kept failing, so the job is not complete.",
];

/** Each value that a prompt may ask for by naming its key. */
export const fields = {
  warehouse: ["north", "south"],
  approve: [true],
  ledger_code: ["6100", "6140"],
  severity: ["high", "critical"],
  reason: ["It is within policy.", "The records agree with each other.", "Nothing stands out."],
};

export const sentences = [
  ["Hello,", "Hi there,", "Good morning,"],
  [
    "we have looked into this and gathered everything in one place.",
    "here is a short summary of where things stand this week.",
    "thank you for your patience while we went through the details.",
  ],
  [
    "The figures are in line with last month's, with one exception that we are following up.",
    "Two items need attention before Friday, and the rest can wait.",
    "Nothing more is needed from you for now, though the café's invoice is still open.",
  ],
  ["Reply here with any questions.", "We will write again soon.", "Kind regards, the team."],
];
