setTimeout(() => {}, 36e6);
