# Model-written. The places are invented.
pairs:
  - - "knowledge: The Abbey of Saint Orvane (French: Abbaye Saint-Orvane; pronounced [ɔʁvan]) is a former Benedictine monastery in the valley of the Lurre, 42 km (26 mi) north-east of Calmont. Founded in 1098, it was dissolved during the Revolution and has been a national monument since 1862.\npersona: I would like to visit France. I am interested in history.\nquestion: Wow, this is amazing! What is this?"
    - " This is the Abbey of Saint Orvane, a former Benedictine monastery 42 km (26 mi) north-east of Calmont. Since you are interested in history, you might like to know that it was founded in 1098."
  - - "knowledge: Tarrow Bay National Park covers 1,370 square kilometres (530 sq mi) of cliffs, heath and temperate rainforest. Over 200 species of birds, including the endangered orange-bellied parrot, have been recorded there; however, the park's \"Wild Coast\" trail is closed from June to September.\nprevious: It lies on the south coast, where you have never been.\nprevious: The park was established in 1967 by the state government.\nquestion: What kinds of animals can I see there?"
    - " You can see over 200 species of birds, including the endangered orange-bellied parrot, but the \"Wild Coast\" trail is closed from June to September."
  - - "knowledge: Refunds: Yearly plans ($49.99) are refunded in full within 30 days. Monthly plans are not refunded. Write to help@example.com or call 555-0142, Monday–Friday, 9:00–17:30.\npersona: I don't have a credit card.\nquestion: can i get my money back?"
    - "Yes, if yours is a yearly plan! Monthly plans aren't refunded, I'm afraid. Would you like to know more?"
  - - "knowledge: Designed by the architect H. J. Okonkwo-Reyes in the Art Deco style, the Meridian Bridge (子午桥) was the world's longest steel arch when it opened on 14 March 1932.\nquestion: Who built it, and when?"
    - " It was designed by H. J. Okonkwo-Reyes and opened on 14 March 1932."
  - - "question: Hello"
    - "Hi."
