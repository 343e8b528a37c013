"""From temporaries to the channels of four-component registers."""
