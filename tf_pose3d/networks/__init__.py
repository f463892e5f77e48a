"""One file a network, in Keras layers and keras.ops only."""
