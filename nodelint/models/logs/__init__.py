"""What a log says went wrong. `scan.Scan` reads one, with the signatures of rules/signatures/."""
