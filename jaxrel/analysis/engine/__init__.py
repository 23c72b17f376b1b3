"""What the topics share: statistics, ensembles and minimising."""
