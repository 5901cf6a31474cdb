"""Matrix products, convolutions and attention."""
