// What can become of an entry in the list: its word, whether it went wrong, and what it means.

const outcome = (word, bad, meaning) => ({ word, bad, meaning });

export const OUTCOMES = {
  sent: outcome("sent", false, "The control was sent, and no report shows its outcome yet."),
  confirmed: outcome("confirmed", false, "A report then showed the UE on its target."),
  refused: outcome("refused or lost", true, "It was not made: the node refused the control, or never got it."),
  failed: outcome("failed", true, "The UE lost its link after the control was sent."),
  diverted: outcome("went elsewhere", true, "It was not made: the RAN moved the UE by itself."),
  timed_out: outcome("timed out", true, "It was not made in time: the reports still showed the old cell."),
  vanished: outcome("UE left", false, "The UE was in no further report."),
  withheld: outcome("decided only", false, "No control was sent: the xApp only decides."),
  observed: outcome("seen in reports", false, "The reports show this handover."),
  by_ran: outcome("by the RAN", false, "The RAN says that its own rule made this handover."),
  handover_failure: outcome("handover failed", true, "The UE lost its link during this handover."),
  link_failure: outcome("link lost", true, "The UE lost its link with no handover under way."),
};
